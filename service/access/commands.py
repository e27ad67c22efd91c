"""What `hermite keys` does. Standard output carries only what a script would read."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from service.access.keyring import TRUST_SECONDS
from service.access.keys import create_key, revoke_key
from service.settings import Settings
from service.storage.key_catalog import KeyCatalog
from service.storage.setup import prepared_catalog, require_catalog
from service.storage.tables import DEFAULT_TENANT


def create(settings: Settings, tenant: str) -> None:
    is_new = settings.database_url is None and not settings.catalog_path.exists()
    with _keys(settings) as catalog:
        key = create_key(catalog, tenant)
        is_first = catalog.n_changes() == 1
    _wait_for_servers()
    print(key)
    _note(f"Made a key for the tenant {tenant}. Keep it: it can't be shown again.")
    if is_new:
        _note(
            f"The data folder {settings.data_dir.resolve()} is new. Only a server with that "
            "--data-dir will ask for this key; one that runs from another folder stays as it was."
        )
    elif is_first:
        _note(f"Calls need a key from now on. Earlier data belongs to the tenant {DEFAULT_TENANT}.")


def show(settings: Settings) -> None:
    require_catalog(settings)
    with _keys(settings) as catalog:
        rows = catalog.all()
    for row in rows:
        state = "live" if row.revoked_at is None else "revoked"
        print(f"{row.id}  ...{row.hint}  {row.created_at:%FT%TZ}  {state:7}  {row.tenant}")
    if not rows:
        _note("No key has been made.")


def revoke(settings: Settings, reference: str) -> None:
    require_catalog(settings)
    with _keys(settings) as catalog:
        row = revoke_key(catalog, reference)
    _wait_for_servers()
    _note(f"Revoked {row.id} of the tenant {row.tenant}.")


@contextmanager
def _keys(settings: Settings) -> Iterator[KeyCatalog]:
    with prepared_catalog(settings) as engine:
        yield KeyCatalog(engine)


def _wait_for_servers() -> None:
    """So that every server obeys the change by the time the command ends."""
    time.sleep(TRUST_SECONDS)


def _note(text: str) -> None:
    print(text, file=sys.stderr)
