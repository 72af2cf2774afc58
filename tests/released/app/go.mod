module leasehold/tests/released/app

go 1.24

require leasehold/clients/go v0.0.0

replace leasehold/clients/go => ../../../clients/go
