"""Reports as single pages that need no other file."""

from base64 import b64encode

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from app.cells import as_cell


def render_page(package: str, template: str, **values: object) -> str:
    """A template of `package` may extend page.html and use the macros in parts.html."""
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("app.evaluation")])
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.filters["image"] = lambda svg: f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    pages.filters["cell"] = as_cell
    return pages.get_template(template).render(values)
