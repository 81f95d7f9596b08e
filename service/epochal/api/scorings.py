"""/v1/scorings"""

from epochal.api.routing import blueprint

routes = blueprint("scorings", "/v1/scorings")
