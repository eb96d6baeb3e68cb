"""`keys`."""

from typing import TYPE_CHECKING, Annotated

import typer

from app.cli.common import Json, checked_name, open_service, show, table
from app.events.times import format_time
from app.scopes import Scope

if TYPE_CHECKING:
    from app.store.users.keys import Key

commands = typer.Typer(help="Create, list and revoke API keys.")


@commands.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_keys(as_json)


@commands.command()
def create(
    scope: Scope = Scope.APP,
    name: Annotated[str, typer.Option(callback=checked_name, help="What it is for.")] = "unnamed",
    as_json: Json = False,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    from app.service.admin.auth import create_key

    with open_service() as service:
        key, secret = create_key(service, name, scope)
    show(as_json, {**_described(key), "key": secret}, secret)


@commands.command("list")
def list_keys(as_json: Json = False) -> None:
    """Every stored key, without its secret."""
    from app.service.admin import auth

    with open_service() as service:
        found = [_described(key) for key in auth.list_keys(service)]
    header = ["Id", "Name", "Scope", "Created", "Revoked"]
    show(as_json, {"keys": found}, table(header, (list(key.values()) for key in found)))


@commands.command()
def revoke(key_id: Annotated[str, typer.Argument(metavar="ID")], as_json: Json = False) -> None:
    """Stop a key from working, everywhere, within a second."""
    from app.service.admin.auth import revoke_key

    with open_service() as service:
        revoke_key(service, key_id)
    show(as_json, {"revoked": key_id}, f"Revoked key {key_id}.")


def _described(key: "Key") -> dict[str, str | None]:
    return {
        "id": key.id,
        "name": key.name,
        "scope": key.scope,
        "created_at": format_time(key.created_us),
        "revoked_at": None if key.revoked_us is None else format_time(key.revoked_us),
    }
