"""Random literals for MySQL's column types."""

import json
import re
import struct

TEXTS = ["", "a", "it's", 'q"\\', "a:b", "é€", " pad ", "x\ny\0z", "NULL"]
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}


def text_literal(text):
    return f"_utf8mb4 x'{text.encode().hex()}'"


def random_double(rng):
    if rng.random() < 0.3:
        return rng.choice([0.0, 1.0, -1e15, 1e14, 123456789012345678.0, 1e-15, 1e-16, 0.1, 1e100])
    if rng.random() < 0.5:
        return round(rng.uniform(-1, 1), rng.randrange(17)) * 10.0 ** rng.randrange(-20, 20)
    return struct.unpack("d", struct.pack("Q", rng.getrandbits(62) | rng.getrandbits(1) << 63))[0]


def random_json(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 5)
    if kind == 0:
        return rng.choice([None, True, False])
    if kind == 1:
        return rng.choice([1, -1]) * rng.getrandbits(rng.choice([4, 15, 16, 31, 32, 63]))
    if kind == 2:
        return random_double(rng)
    if kind in (3, 4):
        return rng.choice([*TEXTS, "😀\x01\x1f\x7f\b\f/", "long" * 50])
    items = [random_json(rng, depth + 1) for _ in range(rng.randrange(5))]
    return items if kind == 5 else {rng.choice(TEXTS): item for item in items}


def random_clock(rng, most_hours):
    return (
        f"{rng.randint(0, most_hours):02}:{rng.randrange(60):02}:{rng.randrange(59):02}."
        + rng.choice(["0", "5", "000001", f"{rng.randrange(10**6):06}"])
    )


def random_date(rng, years):
    return f"{rng.choice(years):04}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"


def random_literal(rng, column_type):
    """Without strict mode, a server fits whatever is too large."""
    base = re.match(r"\w+", column_type)[0]
    if base in INTEGER_BITS or base == "bit":
        bits = INTEGER_BITS.get(base, 64)
        number = rng.choice([0, 1, 2 ** (bits - 1), 2**bits - 1, rng.getrandbits(bits)])
        is_signed = base != "bit" and "unsigned" not in column_type
        return str(number - 2 ** (bits - 1) if is_signed else number)
    if base == "decimal":
        whole, part = (rng.randrange(10 ** rng.randrange(35)) for _ in range(2))
        return f"{rng.choice(['', '-'])}{whole}.{part:030}"[:66]
    if base in ("float", "double"):
        return f"{random_double(rng):.17e}"
    if base == "time":
        return f"'{rng.choice(['', '-'])}{random_clock(rng, rng.choice([0, 837]))}'"
    if base in ("date", "datetime", "timestamp"):
        years = range(1971, 2037) if base == "timestamp" else range(1, 9999)
        moment = f"'{random_date(rng, years)} {random_clock(rng, 23)}'"
        return moment if rng.random() < 0.9 else "'0000-00-00'"
    if base == "year":
        return str(rng.choice([0, 1901, 1999, 2000, 2155]))
    if base in ("enum", "set"):
        return str(rng.randrange(8))
    if base in ("json", "longtext"):
        return text_literal(json.dumps(random_json(rng), ensure_ascii=False))
    if base in ("geometry", "point"):
        return f"POINT({rng.randrange(9)}, {rng.random()})"
    if base == "uuid":
        return f"'{rng.choice([rng.getrandbits(128) & ~(0x8 << 76), 1 << 120, 0]):032x}'"
    if base == "inet4":
        return "'" + ".".join(str(rng.choice([0, 7, 255])) for _ in range(4)) + "'"
    if base == "inet6":
        return "'" + ":".join(rng.choice(["0", "0", "0", "ffff", "a1"]) for _ in range(8)) + "'"
    if "binary" in base or "blob" in base:
        return f"x'{(rng.randbytes(rng.randrange(4)) + bytes(rng.choice([0, 2, 300]))).hex()}'"
    return text_literal(rng.choice([*TEXTS, "😀", "many" * 80]))
