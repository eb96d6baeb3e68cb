"""`fit` and `models`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from app.cells import counted
from app.cli.common import Json, open_service, progress_bars, show, table

if TYPE_CHECKING:
    from app.service.core import Service
    from app.service.training.versions import VersionView

_LEARNERS_SHIFT = "x{ratio_median:.2f} ({ratio_p10:.2f} to {ratio_p90:.2f})"
_REFERENCE_SHIFT = "x{reference_ratio_min:.2f} to x{reference_ratio_max:.2f}"

commands = typer.Typer(help="List model versions, activate one, or roll back.")


def fit(
    activate: Annotated[bool, typer.Option(help="If it passes the checks.")] = True,
    as_json: Json = False,
) -> None:
    """Fit a model to the stored events, activate it, and warm all users."""
    from app.service.training.jobs import fit_now
    from app.service.training.versions import overview
    from app.service.training.warming import warm_users

    with open_service() as service, progress_bars() as progress:
        done = fit_now(service, activate=activate, progress=progress)
        updated = warm_users(service, progress)
        [model] = [each for each in overview(service).models if each.version == done.version]
    show(
        as_json,
        {**asdict(model), "message": done.message, "users_updated": updated},
        f"{_table([model])}\n\nVersion {model.version}: {done.message}."
        f" Warmed {counted(updated, 'user')}.",
    )


@commands.callback(invoke_without_command=True)
def list_by_default(context: typer.Context, as_json: Json = False) -> None:
    if context.invoked_subcommand is None:
        list_models(as_json)


@commands.command("list")
def list_models(as_json: Json = False) -> None:
    """Every version with its held-out log loss, and how far it moves due times."""
    with open_service() as service:
        _show_overview(service, as_json)


@commands.command()
def activate(version: int, as_json: Json = False) -> None:
    """Switch to a version and warm all users. An older one is a rollback."""
    from app.service.training import versions

    with open_service() as service:
        versions.activate(service, version)
        _warm_users(service, as_json)


@commands.command()
def rollback(as_json: Json = False) -> None:
    """Go back to the last older version that was active. Fits leave it be until `release`."""
    from app.service.training import versions

    with open_service() as service:
        versions.roll_back(service)
        _warm_users(service, as_json)


@commands.command()
def release(as_json: Json = False) -> None:
    """End a rollback's hold, so that the next fit may activate itself."""
    from app.service.training import versions

    with open_service() as service:
        versions.release(service)
        _show_overview(service, as_json)


def _warm_users(service: "Service", as_json: bool) -> None:
    from app.service.training.warming import warm_users

    with progress_bars() as progress:
        warm_users(service, progress)
    _show_overview(service, as_json)


def _show_overview(service: "Service", as_json: bool) -> None:
    from app.service.training.versions import overview

    found = overview(service)
    lines = [_table(found.models)]
    if found.rollback_holds:
        lines.append("A rollback holds until `recall models release`.")
    if found.users_waiting:
        lines.append(f"A worker has yet to warm {counted(found.users_waiting, 'user')}.")
    for last in found.fits[:1]:
        lines.append(f"Latest fit: {last.state}" + (f", {last.message}." if last.message else "."))
    show(as_json, asdict(found), "\n\n".join(lines))


def _table(models: "list[VersionView]") -> str:
    def row(model: "VersionView") -> list[object]:
        held_out, shift = model.scores.get("held_out"), model.scores.get("due_shift") or {}
        rival = model.scores.get("compared_with")
        return [
            f"{model.version}{' (active)' * model.active}{' (pruned)' * model.pruned}",
            model.created_at[:16].replace("T", " "),
            model.events if model.scores else "defaults",
            held_out and held_out["log_loss"],
            held_out
            and f"{held_out['active_log_loss']:.4f} ({f'v{rival}' if rival else 'defaults'})",
            _LEARNERS_SHIFT.format(**shift) if shift else None,
            _REFERENCE_SHIFT.format(**shift) if "reference_ratio_min" in shift else None,
        ]

    header = ["Version", "Made (UTC)", "Events", "Log loss", "Against", "Intervals", "Of new cards"]
    return table(header, map(row, models))
