# yaml-language-server: $schema=../flows.schema.json
#
# HTTP retry by status. Only the listed statuses are tried again, at a fixed
# interval; any other failing status is escalated at once. Each try carries its
# number in the header Redrive-Attempt, and its request headers, response headers
# and response body are kept.
#
#   redrive run flows/examples/http-retry.yaml
#   nats pub orders.created '{"id": 7}'
#   redrive list

receivers:
  erp:
    http:
      url: "${RECEIVER_URL:-http://127.0.0.1:8080/orders}"
    timeout: "${TIMEOUT:-10s}"

flows:
  orders:
    subjects: ["orders.>"]
    to: erp
    retry:
      attempts: 4
      delay: "${RETRY_DELAY:-5s}"
      factor: 1
      statuses: [429, 502-504]
