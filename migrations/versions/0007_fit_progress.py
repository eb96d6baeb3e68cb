"""How far a running fit has come."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("fits", sa.Column("stage", sa.Text))
    op.add_column("fits", sa.Column("share", sa.Double))
