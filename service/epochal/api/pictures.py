"""/v1/models"""

from epochal.api.routing import blueprint

routes = blueprint("pictures", "/v1/models")
