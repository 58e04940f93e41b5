"""Create the catalogue."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
JSON = sa.JSON().with_variant(postgresql.JSONB(), "postgresql")

VIEWS = {
    # A member's verdict follows from its state's proved margin or radius and its own uncertainty.
    "v_states": """
        SELECT m.state_id, d.name AS dataset, m.position, s.dim_a, s.dim_b, s.purity, s.min_pt_eigenvalue,
            CASE WHEN v.margin > m.uncertainty THEN 'entangled'
                WHEN v.radius >= m.uncertainty THEN 'separable'
                WHEN q.effort IS NOT NULL THEN 'undecided'
                ELSE 'pending' END AS verdict,
            CASE WHEN v.margin > m.uncertainty THEN v.margin_method
                WHEN v.radius >= m.uncertainty THEN v.radius_method END AS method,
            v.critical_lower, v.critical_upper, m.dataset_id, s.subsystems, s.cut,
            CASE WHEN s.held_out THEN 'test' ELSE 'train' END AS side,
            (s.min_pt_eigenvalue >= -2e-10 OR s.min_pt_eigenvalue >= -m.uncertainty) AS ppt,
            m.uncertainty, m.repair_distance, v.margin, v.radius,
            CASE WHEN v.margin > m.uncertainty OR v.radius >= m.uncertainty THEN NULL ELSE q.reason END AS reason,
            q.effort, v.critical_effort, o.description AS source, m.source_index, m.metadata,
            m.label AS imported_label, CASE WHEN m.label IS NOT NULL THEN 'file:' || l.description END AS label_source
        FROM members m
        LEFT JOIN datasets d ON d.id = m.dataset_id
        LEFT JOIN states s ON s.id = m.state_id
        LEFT JOIN verdicts v ON v.state_id = m.state_id
        LEFT JOIN open_questions q ON q.state_id = m.state_id AND q.uncertainty = m.uncertainty
        LEFT JOIN sources o ON o.id = m.source_id
        LEFT JOIN sources l ON l.id = m.label_source_id
    """,
    "v_hulls": """
        SELECT h.name AS hull, v.version, p.version AS parent_version, h.dim_a, h.dim_b, v.points, v.recipe,
            v.id AS version_id
        FROM hull_versions v
        JOIN hulls h ON h.id = v.hull_id
        LEFT JOIN hull_versions p ON p.id = v.parent_id
    """,
    "v_points": """
        SELECT h.hull, h.version, b.first_position + p.block_offset AS position, p.origin, p.ket_a, p.ket_b
        FROM v_hulls h
        JOIN version_blocks b ON b.version_id = h.version_id
        JOIN points p ON p.block_id = b.block_id
    """,
    "v_alphas": """
        SELECT a.state_id, h.hull, h.version, a.alpha
        FROM alphas a
        JOIN v_hulls h ON h.version_id = a.version_id
    """,
    "v_labels": """
        SELECT state_id, source, label FROM hull_labels
        UNION ALL
        SELECT DISTINCT state_id, label_source, imported_label FROM v_states WHERE imported_label IS NOT NULL
        UNION ALL
        SELECT DISTINCT state_id, 'verdict', verdict FROM v_states WHERE verdict IN ('separable', 'entangled')
    """,
    "v_models": """
        SELECT m.id AS model_id, d.name AS dataset, h.hull, h.version, m.learner, m.label_source,
            m.test_error, m.test_balanced_error, m.cha_error, h.points, m.inside, m.train_states, m.test_states, m.note
        FROM models m
        JOIN v_hulls h ON h.version_id = m.version_id
        LEFT JOIN datasets d ON d.id = m.dataset_id
    """,
    "v_predictions": """
        SELECT model_id, state_id, CASE WHEN entangled THEN 'entangled' ELSE 'separable' END AS prediction,
            probability, tested
        FROM predictions
    """,
    "v_jobs": """
        SELECT j.id AS job_id, j.kind, j.status, j.attempts, j.error, d.name AS dataset, j.size, j.worker,
            j.finished - j.started AS seconds
        FROM jobs j
        LEFT JOIN datasets d ON d.id = j.dataset_id
    """,
}


def upgrade() -> None:
    op.create_table(
        "blocks",
        sa.Column("id", ID, nullable=False),
        sa.Column("points", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_blocks"),
    )
    op.create_table(
        "datasets",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("next_position", ID, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_datasets"),
        sa.UniqueConstraint("name", name="uq_datasets_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "hulls",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("dim_a", sa.Integer(), nullable=False),
        sa.Column("dim_b", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_hulls"),
        sa.UniqueConstraint("name", name="uq_hulls_name"),
    )
    op.create_table(
        "states",
        sa.Column("id", ID, autoincrement=False, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("dim_a", sa.Integer(), nullable=False),
        sa.Column("dim_b", sa.Integer(), nullable=False),
        sa.Column("subsystems", sa.Text(), nullable=False),
        sa.Column("cut", sa.Text(), nullable=False),
        sa.Column("held_out", sa.Boolean(), nullable=False),
        sa.Column("purity", sa.Double(), nullable=False),
        sa.Column("min_pt_eigenvalue", sa.Double(), nullable=False),
        sa.Column("matrix", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_states"),
        sa.UniqueConstraint("digest", name="uq_states_digest"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("processes", sa.Integer(), nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_workers"),
    )
    op.create_table(
        "alphas",
        sa.Column("state_id", ID, nullable=False),
        sa.Column("version_id", ID, nullable=False),
        sa.Column("alpha", sa.Double(), nullable=False),
        sa.Column("facet", sa.LargeBinary(), nullable=False),
        sa.CheckConstraint("alpha >= 0 AND alpha < 'NaN'", name=op.f("ck_alphas_alpha")),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_alphas_state_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("state_id", "version_id", name="pk_alphas"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "hull_labels",
        sa.Column("state_id", ID, nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_hull_labels_state_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("state_id", "source", name="pk_hull_labels"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "hull_versions",
        sa.Column("id", ID, nullable=False),
        sa.Column("hull_id", ID, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("parent_id", ID),
        sa.Column("points", sa.Integer(), nullable=False),
        sa.Column("recipe", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kept", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["hull_id"], ["hulls.id"], name="fk_hull_versions_hull_id"),
        sa.ForeignKeyConstraint(["parent_id"], ["hull_versions.id"], name="fk_hull_versions_parent_id"),
        sa.PrimaryKeyConstraint("id", name="pk_hull_versions"),
        sa.UniqueConstraint("hull_id", "version", name="uq_hull_versions_hull_id"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", ID, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("dataset_id", ID),
        sa.Column("parent_id", ID),
        sa.Column("parameters", JSON, nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("max_attempts", sa.Integer(), nullable=False),
        sa.Column("worker", sa.Text()),
        sa.Column("lease_expires", sa.Double()),
        sa.Column("started", sa.Double()),
        sa.Column("finished", sa.Double()),
        sa.Column("error", sa.Text()),
        sa.Column("outcome", JSON),
        sa.CheckConstraint(
            "status IN ('queued', 'running', 'done', 'failed', 'cancelled')", name=op.f("ck_jobs_status")
        ),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="fk_jobs_dataset_id", ondelete="SET NULL"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
        sa.UniqueConstraint("key", name="uq_jobs_key"),
    )
    op.create_index("ix_jobs_parent_id", "jobs", ["parent_id"])
    op.create_index("ix_jobs_status", "jobs", ["status", "id"])
    op.create_table(
        "members",
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("position", ID, nullable=False),
        sa.Column("state_id", ID, nullable=False),
        sa.Column("source_id", ID, nullable=False),
        sa.Column("source_index", ID, nullable=False),
        sa.Column("uncertainty", sa.Double(), nullable=False),
        sa.Column("repair_distance", sa.Double(), nullable=False),
        sa.Column("metadata", JSON),
        sa.Column("label", sa.Text()),
        sa.Column("label_source_id", ID),
        sa.CheckConstraint("uncertainty >= 0 AND uncertainty < 'NaN'", name=op.f("ck_members_uncertainty")),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="fk_members_dataset_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_members_state_id"),
        sa.PrimaryKeyConstraint("dataset_id", "position", name="pk_members"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_members_state_id", "members", ["state_id"])
    op.create_table(
        "open_questions",
        sa.Column("state_id", ID, nullable=False),
        sa.Column("uncertainty", sa.Double(), nullable=False),
        sa.Column("effort", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_open_questions_state_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("state_id", "uncertainty", name="pk_open_questions"),
    )
    op.create_table(
        "points",
        sa.Column("block_id", ID, nullable=False),
        sa.Column("block_offset", sa.Integer(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("ket_a", sa.LargeBinary(), nullable=False),
        sa.Column("ket_b", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name="fk_points_block_id"),
        sa.PrimaryKeyConstraint("block_id", "block_offset", name="pk_points"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "predictions",
        sa.Column("state_id", ID, nullable=False),
        sa.Column("model_id", ID, nullable=False),
        sa.Column("entangled", sa.Boolean(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=False),
        sa.Column("tested", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_predictions_state_id"),
        sa.PrimaryKeyConstraint("state_id", "model_id", name="pk_predictions"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sources",
        sa.Column("id", ID, nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("dim_a", sa.Integer(), nullable=False),
        sa.Column("dim_b", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="fk_sources_dataset_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_sources"),
    )
    op.create_index("ix_sources_dataset_id", "sources", ["dataset_id", "description"])
    op.create_table(
        "tracks",
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("hull_id", ID, nullable=False),
        sa.Column("learner", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="fk_tracks_dataset_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["hull_id"], ["hulls.id"], name="fk_tracks_hull_id"),
        sa.PrimaryKeyConstraint("dataset_id", "hull_id", name="pk_tracks"),
    )
    op.create_table(
        "verdicts",
        sa.Column("state_id", ID, nullable=False),
        sa.Column("margin", sa.Double()),
        sa.Column("margin_method", sa.Text()),
        sa.Column("radius", sa.Double()),
        sa.Column("radius_method", sa.Text()),
        sa.Column("critical_lower", sa.Double()),
        sa.Column("critical_upper", sa.Double()),
        sa.Column("critical_effort", sa.Integer()),
        sa.CheckConstraint("margin >= 0 AND margin < 'NaN'", name=op.f("ck_verdicts_margin")),
        sa.CheckConstraint("radius >= 0 AND radius < 'NaN'", name=op.f("ck_verdicts_radius")),
        sa.CheckConstraint("margin IS NULL OR radius IS NULL", name=op.f("ck_verdicts_no_contradiction")),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_verdicts_state_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("state_id", name="pk_verdicts"),
    )
    op.create_table(
        "certificates",
        sa.Column("state_id", ID, nullable=False),
        sa.Column("proves", sa.Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("version_id", ID),
        sa.Column("payload", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_certificates_state_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["version_id"], ["hull_versions.id"], name="fk_certificates_version_id"),
        sa.PrimaryKeyConstraint("state_id", "proves", "value", name="pk_certificates"),
    )
    op.create_table(
        "exposed_states",
        sa.Column("state_id", ID, nullable=False),
        sa.Column("version_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_exposed_states_state_id"),
        sa.ForeignKeyConstraint(["version_id"], ["hull_versions.id"], name="fk_exposed_states_version_id"),
        sa.PrimaryKeyConstraint("state_id", "version_id", name="pk_exposed_states"),
    )
    op.create_table(
        "models",
        sa.Column("id", ID, nullable=False),
        sa.Column("dataset_id", ID),
        sa.Column("version_id", ID, nullable=False),
        sa.Column("learner", sa.Text(), nullable=False),
        sa.Column("label_source", sa.Text(), nullable=False),
        sa.Column("parameters", JSON, nullable=False),
        sa.Column("metrics", JSON, nullable=False),
        sa.Column("inside", sa.Double(), nullable=False),
        sa.Column("train_states", sa.Integer(), nullable=False),
        sa.Column("test_states", sa.Integer(), nullable=False),
        sa.Column("test_error", sa.Double()),
        sa.Column("test_balanced_error", sa.Double()),
        sa.Column("cha_error", sa.Double()),
        sa.Column("note", sa.Text()),
        sa.Column("payload", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="fk_models_dataset_id", ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["version_id"], ["hull_versions.id"], name="fk_models_version_id"),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
    )
    op.create_table(
        "prerequisites",
        sa.Column("job_id", ID, nullable=False),
        sa.Column("awaited_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["awaited_id"], ["jobs.id"], name="fk_prerequisites_awaited_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_prerequisites_job_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", "awaited_id", name="pk_prerequisites"),
    )
    op.create_table(
        "request_jobs",
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("job_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_request_jobs_job_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("request", "job_id", name="pk_request_jobs"),
    )
    op.create_index("ix_request_jobs_job_id", "request_jobs", ["job_id"])
    op.create_table(
        "version_blocks",
        sa.Column("version_id", ID, nullable=False),
        sa.Column("first_position", sa.Integer(), nullable=False),
        sa.Column("block_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["block_id"], ["blocks.id"], name="fk_version_blocks_block_id"),
        sa.ForeignKeyConstraint(["version_id"], ["hull_versions.id"], name="fk_version_blocks_version_id"),
        sa.PrimaryKeyConstraint("version_id", "first_position", name="pk_version_blocks"),
    )
    op.create_table(
        "training_states",
        sa.Column("state_id", ID, nullable=False),
        sa.Column("model_id", ID, nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_training_states_model_id"),
        sa.ForeignKeyConstraint(["state_id"], ["states.id"], name="fk_training_states_state_id"),
        sa.PrimaryKeyConstraint("state_id", "model_id", name="pk_training_states"),
        sqlite_with_rowid=False,
    )
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
