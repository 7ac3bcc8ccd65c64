"""The offline model: stated habits applied to the request that it is sent, and to nothing else."""
