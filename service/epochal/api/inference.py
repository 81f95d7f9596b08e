"""/v2"""

from epochal.api.routing import blueprint

routes = blueprint("inference", "/v2")
