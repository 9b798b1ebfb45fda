package wire

// TxSelect is tx.select.
type TxSelect struct{}

func (*TxSelect) id() MethodID  { return TxSelectID }
func (*TxSelect) fields(*codec) {}

// TxSelectOk is tx.select-ok.
type TxSelectOk struct{}

func (*TxSelectOk) id() MethodID  { return TxSelectOkID }
func (*TxSelectOk) fields(*codec) {}

// TxCommit is tx.commit.
type TxCommit struct{}

func (*TxCommit) id() MethodID  { return TxCommitID }
func (*TxCommit) fields(*codec) {}

// TxCommitOk is tx.commit-ok.
type TxCommitOk struct{}

func (*TxCommitOk) id() MethodID  { return TxCommitOkID }
func (*TxCommitOk) fields(*codec) {}

// TxRollback is tx.rollback.
type TxRollback struct{}

func (*TxRollback) id() MethodID  { return TxRollbackID }
func (*TxRollback) fields(*codec) {}

// TxRollbackOk is tx.rollback-ok.
type TxRollbackOk struct{}

func (*TxRollbackOk) id() MethodID  { return TxRollbackOkID }
func (*TxRollbackOk) fields(*codec) {}
