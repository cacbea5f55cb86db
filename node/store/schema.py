"""The store's file format."""

from ringcrawl.node.common.states import State

FORMAT = 3
RELEASED = 2  # the first format that a release wrote
APPLICATION = int.from_bytes(b"ring")

# A host's counters: one for each state, then these. Its digests are the sums of its records', modulo 2^62.
COUNTED, DIGEST, BODY_DIGEST = range(len(State), len(State) + 3)
COUNTERS = [*(f"n_{state.name.lower()}" for state in State), "counted", "digest", "body_digest"]
MASK = 2**62 - 1

HOSTS = f"CREATE TABLE hosts (host_id INTEGER PRIMARY KEY, {', '.join(f'{c} INTEGER NOT NULL' for c in COUNTERS)})"
# The URLs that each host has for each of the plug-ins' reasons. `hosts` has their sum.
REASONS = """CREATE TABLE reasons (
    host_id INTEGER, state INTEGER, n INTEGER NOT NULL, PRIMARY KEY (host_id, state)
) WITHOUT ROWID"""
# The exported pages, in the order in which each last got its state, result or body here. No position is used twice.
ARRIVALS = "CREATE TABLE arrivals (position INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL UNIQUE)"
# Apart from the bodies, so that a migration need not write those again.
CHECKSUMS = "CREATE TABLE checksums (id INTEGER PRIMARY KEY, sums BLOB)"
DAMAGED = "CREATE TABLE damaged (host_id INTEGER, key TEXT, PRIMARY KEY (host_id, key)) WITHOUT ROWID"
TABLES = f"""
BEGIN;
CREATE TABLE meta (key TEXT PRIMARY KEY, value BLOB) WITHOUT ROWID;
CREATE TABLE records (
    id INTEGER PRIMARY KEY,         -- the order of discovery
    host_id INTEGER NOT NULL,
    key TEXT NOT NULL,
    state INTEGER NOT NULL,
    rank NUMERIC NOT NULL,          -- the lowest of a host and state goes first
    unexpanded INTEGER NOT NULL,
    digest INTEGER NOT NULL,
    body_digest INTEGER NOT NULL,  -- 0 without a body
    data BLOB NOT NULL,             -- the record's other fields, in msgpack
    checksum INTEGER NOT NULL
);
CREATE UNIQUE INDEX by_key ON records (host_id, key);
CREATE INDEX by_state ON records (host_id, state, rank);
CREATE INDEX to_expand ON records (host_id) WHERE unexpanded;
CREATE TABLE bodies (
    id INTEGER PRIMARY KEY,         -- its record's
    packed INTEGER, encoding TEXT, outlinks BLOB, content BLOB, head BLOB, data BLOB,
    request BLOB, dom BLOB, annotations BLOB, earlier BLOB, loaded BLOB
);
{HOSTS};
{REASONS};
{ARRIVALS};
{CHECKSUMS};
{DAMAGED};
CREATE TABLE stale (host_id INTEGER, state INTEGER, PRIMARY KEY (host_id, state)) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
