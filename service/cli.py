"""The `hermite` command. Imports wait until a command runs, so that `--help` is instant."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from service.settings import Settings

main = typer.Typer(
    help="Hermite polynomial regression as a REST service. Each option is also a variable: "
    "--data-dir is HERMITE_DATA_DIR.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)
main.add_typer(keys, name="keys")

DataDir = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where datasets and models live. [default: hermite-data]"),
]
Workers = Annotated[
    int | None, typer.Option(metavar="N", help="Fits that may run at once. [default: 2]")
]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("hermite-service"))
        raise typer.Exit


@main.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@main.command()
def serve(
    host: Annotated[str | None, typer.Option(help="Address. [default: 127.0.0.1]")] = None,
    port: Annotated[int | None, typer.Option(help="Port. [default: 8000]")] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
    api_processes: Annotated[
        int | None, typer.Option(metavar="N", help="Processes that answer requests. [default: 1]")
    ] = None,
) -> None:
    """Run the API and its fit slots. With --workers 0, the API alone."""
    from service import server

    _run(
        server.serve,
        host=host,
        port=port,
        data_dir=data_dir,
        workers=workers,
        api_processes=api_processes,
    )


@main.command()
def worker(data_dir: DataDir = None, workers: Workers = None) -> None:
    """Run fit slots alone."""
    from service import server

    _run(server.work, data_dir=data_dir, workers=workers)


@keys.command("create")
def create_key(
    name: Annotated[str, typer.Argument(help="The tenant, who alone sees what the key stores.")],
    data_dir: DataDir = None,
) -> None:
    """Print a new key. From the first one on, every call needs a key."""
    from service.access import commands

    _run(lambda settings: commands.create(settings, name), data_dir=data_dir)


@keys.command("list")
def list_keys(data_dir: DataDir = None) -> None:
    """Print each key's id, last characters, date, state and tenant."""
    from service.access import commands

    _run(commands.show, data_dir=data_dir)


@keys.command("revoke")
def revoke_key(
    key: Annotated[str, typer.Argument(help="A key's id, the key, or a tenant that has just one.")],
    data_dir: DataDir = None,
) -> None:
    """Stop a key from working. Its tenant's data stays."""
    from service.access import commands

    _run(lambda settings: commands.revoke(settings, key), data_dir=data_dir)


@main.command()
def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder. To restore, serve from it.")],
    data_dir: DataDir = None,
) -> None:
    """Copy the catalog and its files as of one moment. The service may keep running."""
    from service.storage.backup import back_up

    def run(settings: "Settings") -> None:
        if lost := back_up(settings, folder):
            raise SystemExit(f"Error: copied all but {', '.join(sorted(lost))}, already lost.")

    _run(run, data_dir=data_dir)


@main.command()
def openapi() -> None:
    """Print the API's OpenAPI document."""
    import json

    from service.app import create_app
    from service.settings import Settings

    typer.echo(json.dumps(create_app(Settings.model_construct()).openapi(), indent=2))


def _run(command: Callable[["Settings"], None], **options: Any) -> None:
    from pydantic import ValidationError

    from service.errors import StartupError
    from service.settings import Settings

    try:
        settings = Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
        raise SystemExit(f"Error: bad setting {'; '.join(faults)}.") from None
    try:
        command(settings)
    except StartupError as error:
        raise SystemExit(f"Error: {error}") from None
