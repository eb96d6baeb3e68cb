from app.files.options import ReadOptions
from app.files.read import LogFile
from app.files.table import LINE


def read(path, content=None, **options):
    """A file's events, without their empty fields."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = LogFile(path, ReadOptions(**options)).whole().drop(LINE).to_dicts()
    return [
        {k: v for k, v in row.items() if v is not None and (k, v) != ("undone", False)}
        for row in rows
    ]
