"""How well the real binary names causes. docs/evaluation.md describes the method."""
