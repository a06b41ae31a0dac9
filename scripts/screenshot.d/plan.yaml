name: product search
finish: branch
jobs:
  - name: search-schema
    prompt: edit db/search.sql 42; finish 'Added the search tables'
  - name: search-index
    dependsOn: [search-schema]
    prompt: edit src/index.rs 156; finish 'Products are indexed on save'
  - name: search-api
    dependsOn: [search-schema]
    prompt: edit src/search.rs 96; work 60 'Paging the results'
  - name: search-ui
    dependsOn: [search-api]
    prompt: edit web/search.ts 80; finish 'Added the search box'
  - name: search-e2e
    dependsOn: [search-index, search-ui]
    prompt: edit tests/search.rs 30; finish 'Covered search'
