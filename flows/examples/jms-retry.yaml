# yaml-language-server: $schema=../flows.schema.json
#
# Queue retry with escalation. The header ReceiverAddress picks the receiver. A
# message that fails goes back to the queue, five attempts in all. Then it is
# escalated with a custom status, and its entry keeps the last response.
#
#   redrive run flows/examples/jms-retry.yaml
#   nats pub orders.created '{"id": 7}' -H ReceiverAddress:erp
#   redrive list --custom-status MaxRetriesExceeded

receivers:
  erp:
    http:
      url: "${ERP_URL:-http://127.0.0.1:8080/erp}"
  crm:
    http:
      url: "${CRM_URL:-http://127.0.0.1:8080/crm}"

flows:
  orders:
    subjects: ["orders.>"]
    to: [erp, crm]
    pick: 'header("ReceiverAddress")'
    retry:
      attempts: 5
      delay: "${RETRY_DELAY:-5s}"
    store:
      custom_status: MaxRetriesExceeded
