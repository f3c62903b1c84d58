"""The paper's analysis of self-inconsistency, as functions of arrays."""
