"""Measurements, sets, and the views for plain SQL.

A released revision never changes. Every constraint has a name, so that a later one can
rebuild its table.
"""

from alembic import op

revision = "0001"
down_revision = None


def _belongs_to_set(table: str) -> str:
    return f"CONSTRAINT {table}_set FOREIGN KEY (set_id) REFERENCES sets (id) ON DELETE CASCADE"


TABLES = [
    """samples (
        id INTEGER CONSTRAINT samples_key PRIMARY KEY AUTOINCREMENT,
        digest TEXT NOT NULL,
        row_count INTEGER NOT NULL,
        CONSTRAINT samples_once UNIQUE (digest)
    )""",
    """sample_blocks (
        id INTEGER CONSTRAINT sample_blocks_key PRIMARY KEY,
        samples_id INTEGER NOT NULL,
        channel TEXT NOT NULL,
        first_row INTEGER NOT NULL,
        data BLOB NOT NULL,
        CONSTRAINT sample_blocks_once UNIQUE (samples_id, channel, first_row),
        CONSTRAINT sample_blocks_samples FOREIGN KEY (samples_id) REFERENCES samples (id)
            ON DELETE CASCADE
    )""",
    """measurements (
        id INTEGER CONSTRAINT measurements_key PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL COLLATE NOCASE,
        created TEXT NOT NULL,
        last_read TEXT,
        samples_id INTEGER NOT NULL,
        source TEXT NOT NULL,
        tyre TEXT COLLATE NOCASE,
        size TEXT COLLATE NOCASE,
        surface TEXT COLLATE NOCASE,
        pressure FLOAT,
        speed FLOAT,
        temperature FLOAT,
        fingerprint TEXT NOT NULL,
        reading TEXT NOT NULL,
        CONSTRAINT measurements_once UNIQUE (fingerprint),
        CONSTRAINT measurements_samples FOREIGN KEY (samples_id) REFERENCES samples (id)
    )""",
    """sets (
        id INTEGER CONSTRAINT sets_key PRIMARY KEY AUTOINCREMENT,
        name TEXT NOT NULL COLLATE NOCASE,
        created TEXT NOT NULL,
        model TEXT NOT NULL,
        origin TEXT NOT NULL,
        parent_id INTEGER,
        verdict TEXT,
        rmse FLOAT,
        rmse_unit TEXT,
        rows_used INTEGER,
        nominal_load FLOAT NOT NULL,
        peak_friction FLOAT,
        peak_slip FLOAT,
        slip_stiffness FLOAT,
        locked_friction FLOAT,
        version TEXT NOT NULL,
        CONSTRAINT sets_parent FOREIGN KEY (parent_id) REFERENCES sets (id) ON DELETE SET NULL
    )""",
    f"""records (
        set_id INTEGER CONSTRAINT records_key PRIMARY KEY,
        record TEXT NOT NULL,
        {_belongs_to_set("records")}
    )""",
    f"""set_measurements (
        set_id INTEGER NOT NULL,
        position INTEGER NOT NULL,
        measurement_id INTEGER NOT NULL,
        pressure FLOAT,
        CONSTRAINT set_measurements_key PRIMARY KEY (set_id, position),
        CONSTRAINT set_measurements_measurement FOREIGN KEY (measurement_id)
            REFERENCES measurements (id),
        {_belongs_to_set("set_measurements")}
    ) WITHOUT ROWID""",
    f"""coefficients (
        set_id INTEGER NOT NULL,
        name TEXT NOT NULL COLLATE NOCASE,
        value FLOAT NOT NULL,
        low FLOAT,
        high FLOAT,
        CONSTRAINT coefficients_key PRIMARY KEY (set_id, name),
        {_belongs_to_set("coefficients")}
    ) WITHOUT ROWID""",
    f"""load_trends (
        name TEXT NOT NULL,
        set_id INTEGER NOT NULL,
        load_low FLOAT NOT NULL,
        load_high FLOAT NOT NULL,
        held BOOLEAN NOT NULL,
        c0 FLOAT,
        c1 FLOAT,
        c2 FLOAT,
        error FLOAT,
        CONSTRAINT load_trends_key PRIMARY KEY (name, set_id),
        {_belongs_to_set("load_trends")}
    ) WITHOUT ROWID""",
    f"""tags (
        set_id INTEGER NOT NULL,
        tag TEXT NOT NULL COLLATE NOCASE,
        CONSTRAINT tags_key PRIMARY KEY (set_id, tag),
        {_belongs_to_set("tags")}
    ) WITHOUT ROWID""",
    f"""validations (
        id INTEGER CONSTRAINT validations_key PRIMARY KEY AUTOINCREMENT,
        set_id INTEGER NOT NULL,
        created TEXT NOT NULL,
        verdict TEXT,
        version TEXT NOT NULL,
        record TEXT NOT NULL,
        {_belongs_to_set("validations")}
    )""",
    f"""batch_items (
        fingerprint TEXT NOT NULL,
        set_id INTEGER NOT NULL,
        CONSTRAINT batch_items_key PRIMARY KEY (fingerprint),
        {_belongs_to_set("batch_items")}
    ) WITHOUT ROWID""",
]

INDEXES = {
    "measurements": [
        *("name", "samples_id", "source", "tyre", "size", "surface"),
        *("pressure", "speed", "temperature"),
    ],
    "sets": [
        *("name", "created", "model", "origin", "parent_id", "verdict", "rmse"),
        *("peak_friction", "peak_slip", "slip_stiffness", "locked_friction"),
    ],
    "set_measurements": ["measurement_id", "pressure"],
    "coefficients": ["name, value"],
    "load_trends": ["set_id"],
    "tags": ["tag"],
    "validations": ["set_id"],
    "batch_items": ["set_id"],
}

VIEWS = [
    """measurement_overview AS
    SELECT m.id, m.name, m.created, m.source, m.tyre, m.size, m.surface,
        m.pressure, m.speed, m.temperature, s.row_count,
        (SELECT count(*) FROM set_measurements WHERE measurement_id = m.id) AS set_count,
        json_extract(m.reading, '$.file') AS file, s.digest
    FROM measurements m JOIN samples s ON s.id = m.samples_id""",
    """set_data AS
    SELECT link.set_id, link.position, m.id AS measurement_id, m.name, m.source, m.tyre, m.size,
        m.surface, link.pressure, m.speed, m.temperature,
        (SELECT digest FROM samples WHERE id = m.samples_id) AS digest
    FROM set_measurements link JOIN measurements m ON m.id = link.measurement_id""",
    """set_overview AS
    SELECT s.id, s.name, s.created, s.model, s.origin, s.parent_id, s.verdict,
        (SELECT verdict FROM validations WHERE set_id = s.id ORDER BY id DESC LIMIT 1)
            AS validation,
        (SELECT json_array_length(record, '$.warnings') FROM records WHERE set_id = s.id)
            AS warnings,
        s.rmse, s.rmse_unit, s.rows_used, s.nominal_load,
        s.peak_friction, s.peak_slip, s.slip_stiffness, s.locked_friction,
        (SELECT group_concat(tag) FROM tags WHERE set_id = s.id) AS tags,
        (SELECT group_concat(DISTINCT source) FROM set_data WHERE set_id = s.id) AS source,
        (SELECT group_concat(DISTINCT tyre) FROM set_data WHERE set_id = s.id) AS tyre,
        (SELECT group_concat(DISTINCT size) FROM set_data WHERE set_id = s.id) AS size,
        (SELECT group_concat(DISTINCT surface) FROM set_data WHERE set_id = s.id) AS surface,
        (SELECT avg(pressure) FROM set_data WHERE set_id = s.id) AS pressure,
        (SELECT avg(speed) FROM set_data WHERE set_id = s.id) AS speed,
        (SELECT avg(temperature) FROM set_data WHERE set_id = s.id) AS temperature,
        s.version
    FROM sets s""",
    """set_coefficients AS
    SELECT s.id AS set_id, s.name AS set_name, s.model, c.name AS coefficient,
        c.value, c.low, c.high
    FROM sets s JOIN coefficients c ON c.set_id = s.id""",
]


def upgrade() -> None:
    for table in TABLES:
        op.execute(f"CREATE TABLE {table}")
    for table, indexes in INDEXES.items():
        for columns in indexes:
            op.execute(f"CREATE INDEX {table}_by_{columns.split(',')[0]} ON {table} ({columns})")
    for view in VIEWS:
        op.execute(f"CREATE VIEW {view}")
