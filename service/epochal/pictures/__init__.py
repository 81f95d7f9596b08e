"""Users' picture files. The client and the server share this, so both find the same pixels."""
