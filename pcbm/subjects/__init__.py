"""What is scored: a head, a PCBM or a table behind one type, with its items and which of them it has seen."""
