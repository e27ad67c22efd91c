from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from service.aliases.schemas import Alias, AliasPage, AliasRequest
from service.dependencies import Use
from service.storage.alias_catalog import NAME_PATTERN
from service.web.parameters import Limit
from service.web.problems import BODY_FAULTS, problems
from service.web.routing import JsonAnswer, StrictRoute, page_view, view

router = APIRouter(prefix="/v1/aliases", tags=["aliases"], route_class=StrictRoute)

NewName = Annotated[
    str, Path(pattern=NAME_PATTERN, description="Letters, digits, `.`, `_` and `-`; case matters.")
]
NameCursor = Annotated[
    str | None, Query(pattern=NAME_PATTERN, description="The `next_cursor` of the page before.")
]


@router.put(
    "/{name}",
    operation_id="set_alias",
    response_model=Alias,
    responses=problems(404, 409, *BODY_FAULTS),
)
def set_alias(name: NewName, body: AliasRequest, use: Use) -> Response:
    """Make an alias, or move it in one step. Every server follows within 5 seconds."""
    return JsonAnswer(view(Alias, use.aliases.point(name, body.model_id)))


@router.get("", operation_id="list_aliases", response_model=AliasPage)
def list_aliases(use: Use, limit: Limit = 100, cursor: NameCursor = None) -> Response:
    """The aliases, in order of name."""
    return JsonAnswer(page_view(Alias, use.aliases.page(limit, cursor)))


@router.get("/{name}", operation_id="get_alias", response_model=Alias, responses=problems(404))
def get_alias(name: str, use: Use) -> Response:
    """The model that the alias stands for, and since when."""
    return JsonAnswer(view(Alias, use.aliases.get(name)))


@router.delete("/{name}", operation_id="delete_alias", status_code=204, responses=problems(404))
def delete_alias(name: str, use: Use) -> None:
    """Remove the alias. Its model stays."""
    use.aliases.delete(name)
