# yaml-language-server: $schema=../flows.schema.json
#
# Retry without a queue. The first failure puts the payload, as it was published,
# in the data store failed_orders. A timer takes a batch from there and sends it
# in parallel. What succeeds is deleted, and what fails stays for the next tick.
# An empty store causes no call.
#
#   redrive run flows/examples/data-store-retry.yaml
#   nats pub orders.created '{"id": 7}'
#   nats kv ls failed_orders

receivers:
  erp:
    http:
      url: "${RECEIVER_URL:-http://127.0.0.1:8080/orders}"

flows:
  orders:
    subjects: ["orders.>"]
    to: erp
    retry:
      attempts: 1
    store:
      bucket: failed_orders
    redrive:
      every: "${REDRIVE_EVERY:-1m}"
      batch: "${BATCH:-100}"
      reasons: all
