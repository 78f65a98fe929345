"""The question bank. Each file draws one question, with its answers and rubrics."""
