"""Sends the same requests to EbbKV and to Valkey, and requires the same replies."""
