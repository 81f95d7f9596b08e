"""/v1/aliases"""

from flask import Response
from pydantic import BaseModel

from epochal.server.api.context import service
from epochal.server.api.routing import blueprint, no_content, reply
from epochal.server.operations import aliases
from epochal.specs.base import AliasName
from epochal.specs.queries import AliasTarget, Expectation, Paging, Rollback
from epochal.specs.resources import Alias, AliasChange, Page

routes = blueprint("aliases", "/v1/aliases")


class Named(BaseModel):
    name: AliasName


@routes.get("", responses={200: Page[Alias]})
def list_aliases(query: Paging) -> Response:
    """List aliases"""
    return reply(aliases.list_aliases(service(), query))


@routes.get("/<name>", responses={200: Alias})
def get_alias(path: Named) -> Response:
    """Get an alias"""
    return reply(aliases.get_alias(service(), path.name))


@routes.put("/<name>", responses={200: Alias})
def set_alias(path: Named, query: Expectation, body: AliasTarget) -> Response:
    """Point an alias at a model"""
    return reply(aliases.set_alias(service(), path.name, body.model_id, query.expect))


@routes.post("/<name>/rollback", responses={200: Alias})
def roll_back_alias(path: Named, query: Rollback) -> Response:
    """Point an alias at the model it had before"""
    return reply(aliases.roll_back_alias(service(), path.name, query))


@routes.get("/<name>/history", responses={200: Page[AliasChange]})
def list_alias_changes(path: Named, query: Paging) -> Response:
    """List an alias's changes, newest first"""
    return reply(aliases.list_alias_changes(service(), path.name, query))


@routes.delete("/<name>", responses={204: None})
def delete_alias(path: Named, query: Expectation) -> Response:
    """Delete an alias and its history, but not its model"""
    aliases.delete_alias(service(), path.name, query.expect)
    return no_content()
