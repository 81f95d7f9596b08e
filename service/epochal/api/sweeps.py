"""/v1/sweeps"""

from epochal.api.routing import blueprint

routes = blueprint("sweeps", "/v1/sweeps")
