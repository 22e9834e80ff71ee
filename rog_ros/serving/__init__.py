"""The parts of the generator node.

A request comes by topic (`commands`) or by the service or the action (`calls`), and `inbox` puts it in order with the
meshes. `dispatcher` has it checked (`requests`), queues it for the `worker` thread, where `scheduler` times it and
`engine` runs the model, and publishes its statuses and its result (`outbox`).
"""
