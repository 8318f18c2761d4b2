# A finding belongs to the first topic of its kind that names its rule or, if none does, to the first that matches it.
# `match` is tried on its rule, title and CWEs, in any letter case. The last topic of each kind has none, and takes the rest.
# `severity` is for findings that the scanner does not rate. `effort` is of one fix: 1 minutes, 2 an hour or so, 3 longer.

secret:
  - name: Private key in the repository
    rules: [private-key, pkcs12-file, age-secret-key]
    severity: critical
    effort: 3
    fix: Make a new key, revoke the certificates and authorisations of the old one, and load the new one from a secret store.
    controls:
      CC6.1: Whoever can read the repository can act as the key's owner.
      CC6.7: Traffic or files that the key protects can be read or forged.
      C1.1: A private key is confidential, and is kept where it is copied freely.
  - name: Cloud or pipeline credential in the repository
    match: ^(aws|gcp|azure|alibaba|digitalocean|cloudflare|heroku|flyio|github|gitlab|npm|pypi|rubygems|hashicorp|vault|pulumi|kubernetes)-
    severity: critical
    effort: 2
    fix: Revoke it with its issuer, look in the issuer's logs for use by others, and load a new one from a secret store.
    controls:
      CC6.1: The credential opens production systems to anyone with a copy.
      CC6.2: A committed credential outlives the access of the people who saw it.
      CC8.1: It lets infrastructure or releases be changed without review.
  - name: Secret in the repository
    severity: high
    effort: 2
    fix: If it is real, revoke it and load a new one from a secret store or the environment. If not, waive it in .gitleaksignore.
    controls:
      CC6.1: Whoever can read the repository can use the secret.
      CC6.2: A committed credential outlives the access of the people who saw it.

vulnerability:
  - name: Dependency that can run hostile code
    match: ^MAL-|malware|malicious|code execution|command injection|code injection|CWE-(77|78|94|95|502|506|829|1321)\b
    effort: 1
    controls:
      CC7.1: A known vulnerability is in a version that is in use.
      CC6.8: The flaw is a way in for code that nobody authorised.
  - name: Dependency that weakens access control
    match: auth\w* bypass|traversal|CWE-(22|59|269|284|285|287|306|347|352|862|863|918)\b
    effort: 1
    controls:
      CC7.1: A known vulnerability is in a version that is in use.
      CC6.1: The flaw gives access that was not granted.
  - name: Dependency that can be made to stop
    match: denial of service|redos|CWE-(400|407|674|770|835|1333)\b
    effort: 1
    controls:
      CC7.1: A known vulnerability is in a version that is in use.
      A1.1: A small request can use up the capacity of the service.
  - name: Dependency that leaks data
    match: disclosure|exposure|CWE-(200|201|209|295|319|327|532)\b
    effort: 1
    controls:
      CC7.1: A known vulnerability is in a version that is in use.
      C1.1: The flaw can show confidential data to others.
  - name: Dependency that mishandles input
    match: injection|cross-site scripting|CWE-(20|74|79|89|444)\b
    effort: 1
    controls:
      CC7.1: A known vulnerability is in a version that is in use.
      PI1.1: Crafted input can change what is processed or shown.
  - name: Vulnerable dependency
    effort: 1
    controls:
      CC7.1: A known vulnerability is in a version that is in use.

infrastructure:
  - name: Untidy definition
    rules: [CKV_AWS_23, CKV_DOCKER_5, CKV_DOCKER_6, CKV_DOCKER_9, CKV_DOCKER_10, CKV_DOCKER_11, CKV_K8S_21, CKV_GITLABCI_2, CKV_GITLABCI_3]
    match: \b(labels?|tags|description)\b
    severity: info
    effort: 1
    fix: Change the definition as the check says.
    controls:
      CC8.1: Unclear definitions make changes harder to review.
  - name: Secret in a definition
    match: hard.?cod|secrets? (are|is) not|no secrets|expose secrets|secrets as (files|env)|plain.?text|contain.* (secret|credential)
    severity: high
    effort: 2
    fix: Take the value from a secret store, and replace it if it was ever committed.
    controls:
      CC6.1: The secret can be read by whoever can read the definition or the process.
  - name: Open network
    rules: [CKV_DOCKER_1]
    match: 0\.0\.0\.0|::/0|from the internet|unrestricted|open to the world
    severity: high
    effort: 1
    fix: Allow only the address ranges or security groups that need the port.
    controls:
      CC6.6: A port is open to the whole internet.
  - name: Public data
    rules: [CKV_AWS_17, CKV_AWS_20, CKV_AWS_57, AWS-0086, AWS-0087, AWS-0091, AWS-0092, AWS-0093]
    match: anonymously or publicly|(bucket|blob|storage|snapshot|database|dataset|table|sql|rds|redshift|s3).*(public|anonymous)|(public|anonymous).*(bucket|blob|storage|snapshot|database|sql|s3)
    severity: high
    effort: 1
    fix: Turn public access off, and grant it to named identities or through a private endpoint.
    controls:
      CC6.6: Stored data can be reached from outside the boundary.
      C1.1: Confidential data in it would be open to others.
      P6.1: Personal data in it could be disclosed with nobody's consent.
  - name: Unsafe pipeline
    rules: [CKV_GHA_1, CKV_GHA_2, CKV_GHA_3, CKV_GHA_4, CKV_GITLABCI_1, CKV2_GHA_1]
    severity: high
    effort: 1
    fix: Pass outside text to scripts through variables, and give the job only the permissions and secrets that it needs.
    controls:
      CC8.1: The pipeline can be made to ship what nobody approved.
      CC6.8: Text from outside can run as code in it.
  - name: Privileged workload
    rules: [CKV_K8S_1, CKV_K8S_2, CKV_K8S_16, CKV_K8S_17, CKV_K8S_19, CKV_K8S_27, CKV_K8S_39,
      KSV-0005, KSV-0006, KSV-0008, KSV-0009, KSV-0010, KSV-0017, COMPOSE_1, COMPOSE_2, COMPOSE_3, COMPOSE_4]
    severity: high
    effort: 2
    fix: Remove the privilege, and add back only the single capabilities that the workload needs.
    controls:
      CC6.3: The workload has the rights of its host.
      CC6.8: Code that breaks into it has the whole machine.
  - name: Unlimited rights
    rules: [CKV_AWS_1, CKV_AWS_49, CKV_AWS_62, CKV_AWS_63, CKV_AWS_274, CKV_AWS_275, CKV2_AWS_40, CKV2_AWS_56, CKV_AZURE_39, CKV_K8S_49, KSV-0044, KSV-0046]
    match: full ["*:-]* ?admin|administrative privileges
    severity: critical
    effort: 2
    fix: Name the actions and the resources that are used, in place of the wildcards.
    controls:
      CC6.1: Whoever gets this identity gets everything.
      CC6.3: It has every right, whatever its job.
  - name: Unprotected transport
    match: \b(tls|ssl|https|ftps?)\b|\bhttp\b ?($|[^ lv])|\bhttp (to|traffic|is)|plain http|in.transit|cipher|node-to-node|secure transfer|unencrypted (conn|traffic|comm)
    severity: medium
    effort: 1
    fix: Require TLS 1.2 or later, and refuse or redirect plain connections.
    controls:
      CC6.7: Data can be read or changed on its way.
  - name: Encryption keys not under your control
    match: \bcmks?\b|customer.(managed|supplied|master)|\bcsek\b|\bcmek\b
    severity: low
    effort: 3
    fix: Encrypt with a key that you manage. Existing data may have to be copied to a new resource.
    controls:
      CC6.1: Access to the data cannot be cut off through its key.
      C1.2: The data cannot be destroyed by destroying its key.
  - name: Unencrypted storage
    match: encrypt|\bkms key is (used|set)
    severity: medium
    effort: 3
    fix: Turn encryption on. Existing data may have to be copied to a new resource.
    controls:
      CC6.1: Whoever gets the disk or a snapshot can read it.
      C1.1: Confidential data is not protected where it is stored.
  - name: No alert
    match: alert|alarm|notif|e-?mail|security contact|phone number
    severity: low
    effort: 1
    fix: Send the alert to a channel that someone on duty reads.
    controls:
      CC7.3: An event that nobody hears of is not evaluated.
      CC7.4: A response starts only when a person is told.
  - name: No threat detection
    match: guardduty|defender|threat|security center|anti.?malware|\bidps\b
    severity: medium
    effort: 1
    fix: Turn the provider's detection on, and route its findings to whoever is on duty.
    controls:
      CC7.2: Nothing looks for signs of an attack.
      CC7.3: There are no detections to evaluate.
  - name: Unverified records
    match: log file validation|integrity|ledger|dnssec|checksum
    severity: low
    effort: 1
    fix: Turn the integrity check on.
    controls:
      PI1.1: Altered data could not be told from sound data.
      CC7.2: Tampering would go unseen.
  - name: Missing logs
    rules: [CKV_ALI_25, CKV_AZURE_63]
    match: \blog(s|ging|ged)?\b|log_|audit|monitor|trac(e|ing)|x-ray|cloudtrail|insights|diagnostic
    severity: low
    effort: 1
    fix: Turn the logs on, and keep them as long as your policy says.
    controls:
      CC7.2: Activity here leaves no record to watch.
  - name: No backup
    rules: [CKV_AWS_172]
    match: backup|version(ing|ed)\b|point.in.time|delet(e|ion).protect|purge|soft.delete|recover|snapshot|object lock|termination protect|dead.letter
    severity: medium
    effort: 1
    fix: Turn backups or protection from deletion on, and try a restore.
    controls:
      A1.2: Lost data could not be brought back.
      CC9.1: One mistake or failure could stop the business.
  - name: No retention rule
    match: retention|lifecycle|abort.*upload
    severity: low
    effort: 1
    fix: Set how long the data is kept.
    controls:
      C1.2: Data stays with no rule for its disposal.
  - name: Single point of failure
    rules: [CKV_AWS_261]
    match: multi.?az|zone|redundan|replica|failover|availab|probe|health.?check
    severity: low
    effort: 2
    fix: Add a health check, or run it in more than one zone.
    controls:
      A1.2: A failure is not noticed or not survived.
      CC9.1: One failure could stop the service.
  - name: Unbounded resources
    match: \b(cpu|memory)\b|limit|quota|scal(e|ing)|throttl|capacity|optimi[sz]ed|caching
    severity: low
    effort: 1
    fix: Set requests and limits from measured use.
    controls:
      A1.1: One workload can take the capacity that others need.
  - name: Unverified software
    rules: [CKV_AWS_51, CKV_DOCKER_4, CKV_DOCKER_7, CKV_GHA_7, CKV_K8S_15, DS-0001, DS-0005, KSV-0013, CKV_TF_1, CKV_TF_2]
    match: digest|image tag|immutable|\bsign(ed|ing|ature)|cosign|binary authori|trusted|commit hash|branch protect|review|approval
    severity: low
    effort: 1
    fix: Pin what you run by digest or commit, and check its signature.
    controls:
      CC6.8: What runs can be swapped for something else.
      CC8.1: It can change with no reviewed change of yours.
  - name: Unpatched software
    rules: [CKV_AWS_222, CKV_AWS_250, CKV_AZURE_95]
    match: upgrade|patch|latest|vulnerab|\bscan|deprecated|supported|auto.?(repair|update)
    severity: medium
    effort: 2
    fix: Move to a supported version, and turn automatic updates or scanning on.
    controls:
      CC7.1: Known flaws are neither found nor fixed.
  - name: Weak sign-in
    rules: [CKV_AWS_7, CKV_AZURE_49, CKV_GCP_43, CKV2_AZURE_35]
    match: password|\bmfa\b|multi.?factor|two.?factor|\b2fa\b|authenticat|rotat|expir|\bsso\b|access keys?|identity|anonymous|\bauth\b
    severity: medium
    effort: 2
    fix: Require sign-in through your identity provider, with credentials that expire.
    controls:
      CC6.1: Access rests on weak proof of identity, or none.
      CC6.2: Credentials are not managed in one place, or never lapse.
  - name: Excess privilege
    rules: [CKV_AWS_170, CKV_AWS_205, CKV_AWS_341, CKV_DOCKER_3, CKV_K8S_18, CKV_K8S_22, CKV_K8S_40]
    match: \biam\b|privileg|wildcard|\*|\broot\b|admin|rbac|\broles?\b|permission|capabilit|service.?account|security context|seccomp|authori[sz]|principal|metadata service|imds
    severity: medium
    effort: 2
    fix: Grant only the actions and resources that are used, and run as a user other than root.
    controls:
      CC6.3: It has more rights than its job needs.
  - name: Exposed service
    rules: [CKV_AWS_89, CKV_AWS_102, CKV_AWS_389, CKV_AZURE_6, CKV_AZURE_36, CKV_GCP_20, CKV_GCP_77, CKV_GCP_113]
    match: public|\bwaf\b|firewall|\bvpc\b|network|private|ingress|subnet|port\b|\bcors\b|external|\bip\b|\bssh\b|\brdp\b
    severity: medium
    effort: 2
    fix: Put it on a private network, or behind a firewall that allows only what is needed.
    controls:
      CC6.6: It can be reached from more places than need it.
  - name: Unhardened setting
    severity: low
    effort: 1
    fix: Change the setting as the check says.
    controls:
      CC5.1: A safeguard that the platform offers is not in use.
      CC7.1: The configuration departs from a recognised baseline.

# Findings in a program's own code come only from other scanners' reports.
code:
  - name: Code that can run hostile input
    match: CWE-(77|78|94|95|502|829|1321|1336)\b|(command|code|template).injection|deseriali|\beval\b
    severity: high
    effort: 2
    fix: Keep outside text out of commands and code, and pass it as data.
    controls:
      CC6.8: Outside text can run as code.
  - name: Code that mishandles input
    match: CWE-(20|74|79|89|90|91|116|611|643|943)\b|injection|cross.site.scripting|\bxss\b
    severity: high
    effort: 2
    fix: Use parameters or an escaping function for the place where the text goes.
    controls:
      CC6.1: Crafted input can reach data that it should not.
      PI1.2: Input is not checked before it is used.
  - name: Code that weakens access control
    match: CWE-(22|23|269|284|285|287|306|347|352|601|639|862|863|918)\b|traversal|\bcsrf\b|\bssrf\b
    severity: high
    effort: 2
    fix: Check who asks, and what they ask for, before acting.
    controls:
      CC6.1: The flaw gives access that was not granted.
  - name: Code with weak protection of data
    match: CWE-(295|311|319|326|327|328|330|338|916)\b|\b(tls|ssl|md5|sha1)\b|cipher
    severity: medium
    effort: 2
    fix: Use a current algorithm, and verify certificates.
    controls:
      CC6.7: Data can be read or forged.
  - name: Code that leaks data
    match: CWE-(200|209|215|489|497|532)\b
    severity: medium
    effort: 1
    fix: Keep the data out of logs and error messages.
    controls:
      C1.1: Confidential data can be shown to others.
  - name: Flaw in the code
    severity: medium
    effort: 2
    fix: Change the code as the rule says.
    controls:
      CC7.1: A scanner has found a weakness that is still there.
