"""The verbs that look after published models: their history, rollbacks, serving and schedules."""
