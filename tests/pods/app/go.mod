module leasehold/tests/pods/app

go 1.22
