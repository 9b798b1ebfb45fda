package wire

import "fmt"

// MethodID is a class id in the high half and a method id in the low half.
type MethodID uint32

// The methods that Sluice knows.
const (
	ConnectionStartID          MethodID = 10<<16 | 10
	ConnectionStartOkID        MethodID = 10<<16 | 11
	ConnectionTuneID           MethodID = 10<<16 | 30
	ConnectionTuneOkID         MethodID = 10<<16 | 31
	ConnectionOpenID           MethodID = 10<<16 | 40
	ConnectionOpenOkID         MethodID = 10<<16 | 41
	ConnectionCloseID          MethodID = 10<<16 | 50
	ConnectionCloseOkID        MethodID = 10<<16 | 51
	ConnectionBlockedID        MethodID = 10<<16 | 60
	ConnectionUnblockedID      MethodID = 10<<16 | 61
	ConnectionUpdateSecretID   MethodID = 10<<16 | 70
	ConnectionUpdateSecretOkID MethodID = 10<<16 | 71

	ChannelOpenID    MethodID = 20<<16 | 10
	ChannelOpenOkID  MethodID = 20<<16 | 11
	ChannelFlowID    MethodID = 20<<16 | 20
	ChannelFlowOkID  MethodID = 20<<16 | 21
	ChannelCloseID   MethodID = 20<<16 | 40
	ChannelCloseOkID MethodID = 20<<16 | 41

	AccessRequestID   MethodID = 30<<16 | 10
	AccessRequestOkID MethodID = 30<<16 | 11

	ExchangeDeclareID   MethodID = 40<<16 | 10
	ExchangeDeclareOkID MethodID = 40<<16 | 11
	ExchangeDeleteID    MethodID = 40<<16 | 20
	ExchangeDeleteOkID  MethodID = 40<<16 | 21
	ExchangeBindID      MethodID = 40<<16 | 30
	ExchangeBindOkID    MethodID = 40<<16 | 31
	ExchangeUnbindID    MethodID = 40<<16 | 40
	ExchangeUnbindOkID  MethodID = 40<<16 | 51

	QueueDeclareID   MethodID = 50<<16 | 10
	QueueDeclareOkID MethodID = 50<<16 | 11
	QueueBindID      MethodID = 50<<16 | 20
	QueueBindOkID    MethodID = 50<<16 | 21
	QueuePurgeID     MethodID = 50<<16 | 30
	QueuePurgeOkID   MethodID = 50<<16 | 31
	QueueDeleteID    MethodID = 50<<16 | 40
	QueueDeleteOkID  MethodID = 50<<16 | 41
	QueueUnbindID    MethodID = 50<<16 | 50
	QueueUnbindOkID  MethodID = 50<<16 | 51

	BasicQosID          MethodID = 60<<16 | 10
	BasicQosOkID        MethodID = 60<<16 | 11
	BasicConsumeID      MethodID = 60<<16 | 20
	BasicConsumeOkID    MethodID = 60<<16 | 21
	BasicCancelID       MethodID = 60<<16 | 30
	BasicCancelOkID     MethodID = 60<<16 | 31
	BasicPublishID      MethodID = 60<<16 | 40
	BasicReturnID       MethodID = 60<<16 | 50
	BasicDeliverID      MethodID = 60<<16 | 60
	BasicGetID          MethodID = 60<<16 | 70
	BasicGetOkID        MethodID = 60<<16 | 71
	BasicGetEmptyID     MethodID = 60<<16 | 72
	BasicAckID          MethodID = 60<<16 | 80
	BasicRejectID       MethodID = 60<<16 | 90
	BasicRecoverAsyncID MethodID = 60<<16 | 100
	BasicRecoverID      MethodID = 60<<16 | 110
	BasicRecoverOkID    MethodID = 60<<16 | 111
	BasicNackID         MethodID = 60<<16 | 120

	ConfirmSelectID   MethodID = 85<<16 | 10
	ConfirmSelectOkID MethodID = 85<<16 | 11

	TxSelectID     MethodID = 90<<16 | 10
	TxSelectOkID   MethodID = 90<<16 | 11
	TxCommitID     MethodID = 90<<16 | 20
	TxCommitOkID   MethodID = 90<<16 | 21
	TxRollbackID   MethodID = 90<<16 | 30
	TxRollbackOkID MethodID = 90<<16 | 31
)

// methods gives each method's name and, if it is a Method, its constructor.
var methods = map[MethodID]struct {
	name  string
	blank func() Method
}{
	ConnectionStartID:          {"connection.start", blank[ConnectionStart]},
	ConnectionStartOkID:        {"connection.start-ok", blank[ConnectionStartOk]},
	ConnectionTuneID:           {"connection.tune", blank[ConnectionTune]},
	ConnectionTuneOkID:         {"connection.tune-ok", blank[ConnectionTuneOk]},
	ConnectionOpenID:           {"connection.open", blank[ConnectionOpen]},
	ConnectionOpenOkID:         {"connection.open-ok", blank[ConnectionOpenOk]},
	ConnectionCloseID:          {"connection.close", blank[ConnectionClose]},
	ConnectionCloseOkID:        {"connection.close-ok", blank[ConnectionCloseOk]},
	ConnectionBlockedID:        {"connection.blocked", blank[ConnectionBlocked]},
	ConnectionUnblockedID:      {"connection.unblocked", blank[ConnectionUnblocked]},
	ConnectionUpdateSecretID:   {"connection.update-secret", blank[ConnectionUpdateSecret]},
	ConnectionUpdateSecretOkID: {"connection.update-secret-ok", blank[ConnectionUpdateSecretOk]},
	ChannelOpenID:              {"channel.open", blank[ChannelOpen]},
	ChannelOpenOkID:            {"channel.open-ok", blank[ChannelOpenOk]},
	ChannelFlowID:              {"channel.flow", blank[ChannelFlow]},
	ChannelFlowOkID:            {"channel.flow-ok", blank[ChannelFlowOk]},
	ChannelCloseID:             {"channel.close", blank[ChannelClose]},
	ChannelCloseOkID:           {"channel.close-ok", blank[ChannelCloseOk]},
	AccessRequestID:            {"access.request", blank[AccessRequest]},
	AccessRequestOkID:          {"access.request-ok", blank[AccessRequestOk]},
	ExchangeDeclareID:          {"exchange.declare", blank[ExchangeDeclare]},
	ExchangeDeclareOkID:        {"exchange.declare-ok", blank[ExchangeDeclareOk]},
	ExchangeDeleteID:           {"exchange.delete", blank[ExchangeDelete]},
	ExchangeDeleteOkID:         {"exchange.delete-ok", blank[ExchangeDeleteOk]},
	ExchangeBindID:             {"exchange.bind", blank[ExchangeBind]},
	ExchangeBindOkID:           {"exchange.bind-ok", blank[ExchangeBindOk]},
	ExchangeUnbindID:           {"exchange.unbind", blank[ExchangeUnbind]},
	ExchangeUnbindOkID:         {"exchange.unbind-ok", blank[ExchangeUnbindOk]},
	QueueDeclareID:             {"queue.declare", blank[QueueDeclare]},
	QueueDeclareOkID:           {"queue.declare-ok", blank[QueueDeclareOk]},
	QueueBindID:                {"queue.bind", blank[QueueBind]},
	QueueBindOkID:              {"queue.bind-ok", blank[QueueBindOk]},
	QueuePurgeID:               {"queue.purge", blank[QueuePurge]},
	QueuePurgeOkID:             {"queue.purge-ok", blank[QueuePurgeOk]},
	QueueDeleteID:              {"queue.delete", blank[QueueDelete]},
	QueueDeleteOkID:            {"queue.delete-ok", blank[QueueDeleteOk]},
	QueueUnbindID:              {"queue.unbind", blank[QueueUnbind]},
	QueueUnbindOkID:            {"queue.unbind-ok", blank[QueueUnbindOk]},
	BasicQosID:                 {"basic.qos", blank[BasicQos]},
	BasicQosOkID:               {"basic.qos-ok", blank[BasicQosOk]},
	BasicConsumeID:             {"basic.consume", blank[BasicConsume]},
	BasicConsumeOkID:           {"basic.consume-ok", blank[BasicConsumeOk]},
	BasicCancelID:              {"basic.cancel", blank[BasicCancel]},
	BasicCancelOkID:            {"basic.cancel-ok", blank[BasicCancelOk]},
	BasicPublishID:             {"basic.publish", nil},
	BasicReturnID:              {"basic.return", blank[BasicReturn]},
	BasicDeliverID:             {"basic.deliver", nil},
	BasicGetID:                 {"basic.get", blank[BasicGet]},
	BasicGetOkID:               {"basic.get-ok", blank[BasicGetOk]},
	BasicGetEmptyID:            {"basic.get-empty", blank[BasicGetEmpty]},
	BasicAckID:                 {"basic.ack", nil},
	BasicRejectID:              {"basic.reject", nil},
	BasicRecoverAsyncID:        {"basic.recover-async", blank[BasicRecoverAsync]},
	BasicRecoverID:             {"basic.recover", blank[BasicRecover]},
	BasicRecoverOkID:           {"basic.recover-ok", blank[BasicRecoverOk]},
	BasicNackID:                {"basic.nack", nil},
	ConfirmSelectID:            {"confirm.select", blank[ConfirmSelect]},
	ConfirmSelectOkID:          {"confirm.select-ok", blank[ConfirmSelectOk]},
	TxSelectID:                 {"tx.select", blank[TxSelect]},
	TxSelectOkID:               {"tx.select-ok", blank[TxSelectOk]},
	TxCommitID:                 {"tx.commit", blank[TxCommit]},
	TxCommitOkID:               {"tx.commit-ok", blank[TxCommitOk]},
	TxRollbackID:               {"tx.rollback", blank[TxRollback]},
	TxRollbackOkID:             {"tx.rollback-ok", blank[TxRollbackOk]},
}

func blank[T any, P interface {
	*T
	Method
}]() Method {
	return P(new(T))
}

func (id MethodID) String() string {
	if method, ok := methods[id]; ok {
		return method.name
	}
	return fmt.Sprintf("method %d.%d", id>>16, id&0xFFFF)
}

// OnConnection reports whether the method belongs on channel 0.
func (id MethodID) OnConnection() bool { return id>>16 == ConnectionStartID>>16 }
