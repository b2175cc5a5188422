"""What can be learnt from a run or a published model: the report, `audit` and `evaluate`."""
