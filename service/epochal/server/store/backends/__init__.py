"""What differs between SQLite and PostgreSQL. Only `Database` chooses."""
