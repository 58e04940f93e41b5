"""Job kinds, and the two ways to run them: local processes and Celery."""
