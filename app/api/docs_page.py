"""The page at /docs. Its addresses are relative, so that it works behind any path prefix."""

from fastapi import FastAPI, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import JSONResponse

from app.api.middleware.auth import STATIC_PATH


def add_docs_page(app: FastAPI) -> None:
    async def page(_: Request) -> Response:
        return get_swagger_ui_html(
            openapi_url="./docs/openapi.json",
            title=f"{app.title} API",
            swagger_js_url=f".{STATIC_PATH}/swagger-ui-bundle.js",
            swagger_css_url=f".{STATIC_PATH}/swagger-ui.css",
            swagger_favicon_url=f".{STATIC_PATH}/favicon.png",
            swagger_ui_parameters={"validatorUrl": None},  # or the page would call an outside host
        )

    async def document(_: Request) -> Response:
        """Apart from /openapi.json, since client generators cannot use a relative server."""
        return JSONResponse(app.openapi() | {"servers": [{"url": ".."}]})

    app.add_route("/docs", page, include_in_schema=False)
    app.add_route("/docs/openapi.json", document, include_in_schema=False)
