"""Each file here is a group of scenarios. Their labels are model-labelled.

A scenario with an address takes its readings from that public report, and fills in what the report leaves out with
what is usual for the card. Readings never come from a rule's thresholds.
"""
