"""The verbs that ask a trained model, or its data, a question."""
