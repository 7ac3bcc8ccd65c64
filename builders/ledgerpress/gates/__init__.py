"""The verifier's checks. Each returns findings; none prints."""
