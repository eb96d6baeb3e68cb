"""Serving the dashboard's files."""

from fastapi import Response
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

_HEADERS = {
    # The page holds an admin key, so it may run only its own scripts and talk only to us.
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade could mix old modules with new
}


class DashboardFiles(StaticFiles):
    def __init__(self) -> None:
        super().__init__(packages=[("app.web", "static")], html=True)

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response
