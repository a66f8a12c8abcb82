"""Measures EbbKV beside Kvrocks, Valkey and etcd. Run it with `./dev bench`."""
