// SPDX-License-Identifier: GPL-2.0

import java.io.FileInputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import redis.clients.jedis.Jedis;
import site.ycsb.ByteIterator;
import site.ycsb.DB;
import site.ycsb.DBException;
import site.ycsb.Status;
import site.ycsb.StringByteIterator;

/** What workload A needs of Redis, with a hash for each record. YCSB's own binding has no TLS. */
public class RedisOverTls extends DB {
  private static final int PORT = 6379;
  private static final int TIMEOUT_MS = 60000;

  private Jedis redis;

  private static SSLContext trusting(String file) throws GeneralSecurityException, IOException {
    KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
    trusted.load(null, null);
    try (FileInputStream input = new FileInputStream(file)) {
      trusted.setCertificateEntry(
          "server", CertificateFactory.getInstance("X.509").generateCertificate(input));
    }
    TrustManagerFactory managers = TrustManagerFactory.getInstance("PKIX");
    managers.init(trusted);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, managers.getTrustManagers(), null);
    return context;
  }

  @Override
  public void init() throws DBException {
    try {
      SSLContext context = trusting(getProperties().getProperty("redis.certificate"));
      String host = getProperties().getProperty("redis.host");
      redis = new Jedis(host, PORT, TIMEOUT_MS, true, context.getSocketFactory(), null, null);
      redis.ping();
    } catch (GeneralSecurityException | IOException error) {
      throw new DBException(error);
    }
  }

  @Override
  public void cleanup() {
    redis.close();
  }

  @Override
  public Status read(String table, String key, Set<String> fields, Map<String, ByteIterator> found) {
    if (fields != null) {
      return Status.NOT_IMPLEMENTED;
    }
    StringByteIterator.putAllAsByteIterators(found, redis.hgetAll(key));
    return found.isEmpty() ? Status.NOT_FOUND : Status.OK;
  }

  /** Redis answers how many of the fields are new. */
  @Override
  public Status insert(String table, String key, Map<String, ByteIterator> values) {
    long added = redis.hset(key, StringByteIterator.getStringMap(values));
    return added == values.size() ? Status.OK : Status.UNEXPECTED_STATE;
  }

  @Override
  public Status update(String table, String key, Map<String, ByteIterator> values) {
    long added = redis.hset(key, StringByteIterator.getStringMap(values));
    return added == 0 ? Status.OK : Status.NOT_FOUND;
  }

  @Override
  public Status delete(String table, String key) {
    return Status.NOT_IMPLEMENTED;
  }

  @Override
  public Status scan(
      String table,
      String first,
      int count,
      Set<String> fields,
      Vector<HashMap<String, ByteIterator>> found) {
    return Status.NOT_IMPLEMENTED;
  }
}
