package flows

// Reason is the short, fixed name of why an attempt failed. Beside the
// constants there are http_<code>, service_<code> and smtp_<code>.
type Reason string

// The reasons that carry no code.
const (
	ReasonConnection  Reason = "connection"
	ReasonTimeout     Reason = "timeout"
	ReasonRejected    Reason = "rejected"
	ReasonHandler     Reason = "handler"
	ReasonPanic       Reason = "panic"
	ReasonCrash       Reason = "crash"
	ReasonExpression  Reason = "expression"
	ReasonNoReceiver  Reason = "no_receiver"
	ReasonTooLarge    Reason = "too_large"
	ReasonAckNegative Reason = "ack_negative"
	ReasonAckTimeout  Reason = "ack_timeout"
)
