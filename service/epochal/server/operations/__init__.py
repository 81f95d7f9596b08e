"""What the service does. The API, the dashboard and the workers all go through here."""
