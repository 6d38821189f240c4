"""The fault campaign. docs/toughness.md says what it stages and checks."""
