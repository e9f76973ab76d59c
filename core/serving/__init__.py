"""Requests on a deployment of chips, and its frontier of speed against dollars."""
