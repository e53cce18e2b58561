environments:
  bank: { paths: [bank.yaml] }

statements:
  - name: Only the teller and the auditors reach the ledger
    to: bank/ledger
    only: [front/teller, audit/*]
  - name: Nobody deletes an account
    to: bank/ledger
    methods: [DELETE]
    expect: denied
