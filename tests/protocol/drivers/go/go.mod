module leasehold/tests/protocol/drivers/go

go 1.24

require leasehold/clients/go v0.0.0

replace leasehold/clients/go => ../../../../clients/go
