"""Manual gates from a FlowJo workspace."""
