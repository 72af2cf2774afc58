module leasehold/clients/go

go 1.22
