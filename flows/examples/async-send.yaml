# yaml-language-server: $schema=../flows.schema.json
#
# Asynchronous send. Every order goes to two receivers, and is complete only when
# each has acknowledged it in its own way. Orders with the same Queue header
# arrive one after another, in the order in which they were published (EOIO).
#
#   redrive run flows/examples/async-send.yaml
#   nats pub orders.created '{"id": 7}' -H Queue:acme -H Redrive-Conversation-Id:c-1
#   nats pub warehouse.confirmations '{"orderId": 7, "ok": true}'

receivers:
  # Answers 202, and later publishes {"status": "positive"} to the subject in the
  # header Redrive-Ack-Subject.
  erp:
    http:
      url: "${ERP_URL:-http://127.0.0.1:8080/erp}"
    ack: application
    ack_timeout: "${ACK_TIMEOUT:-10m}"

  # Knows nothing of Redrive. Its ordinary confirmation is the acknowledgment.
  warehouse:
    http:
      url: "${WAREHOUSE_URL:-http://127.0.0.1:8080/warehouse}"
    ack: application
    ack_timeout: "${ACK_TIMEOUT:-10m}"
    correlate:
      subjects: [warehouse.confirmations]
      sent: .body.id
      reply: .body.orderId
      status: 'if .body.ok == true then "positive" else "permanent" end'

flows:
  orders:
    subjects: ["orders.>"]
    to: [erp, warehouse]
    # Without the header, an order is a conversation of its own.
    conversation_id: 'header("Redrive-Conversation-Id") // "order-\(.body.id)"'
    order:
      # Without the header, an order waits for no other.
      key: 'header("Queue") // ""'
      on_escalation: hold
    retry:
      attempts: 5
      delay: "${RETRY_DELAY:-5s}"
