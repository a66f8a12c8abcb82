"""Measures EbbKV beside Kvrocks and Valkey. Run it with `./dev bench`."""
