package peer;

import java.lang.reflect.Proxy;
import java.util.List;
import org.apache.pinot.broker.broker.AllowAllAccessControlFactory;
import org.apache.pinot.broker.queryquota.QueryQuotaManager;
import org.apache.pinot.broker.requesthandler.BaseSingleStageBrokerRequestHandler;
import org.apache.pinot.broker.requesthandler.BrokerRequestIdGenerator;
import org.apache.pinot.common.config.provider.TableCache;
import org.apache.pinot.common.request.BrokerRequest;
import org.apache.pinot.common.response.broker.BrokerResponseNative;
import org.apache.pinot.common.response.broker.QueryProcessingException;
import org.apache.pinot.core.routing.RoutingManager;
import org.apache.pinot.core.routing.TableRouteInfo;
import org.apache.pinot.core.routing.timeboundary.TimeBoundaryInfo;
import org.apache.pinot.spi.accounting.ThreadAccountantUtils;
import org.apache.pinot.spi.env.PinotConfiguration;
import org.apache.pinot.spi.trace.DefaultRequestContext;
import org.apache.pinot.spi.trace.RequestContext;
import org.apache.pinot.spi.utils.JsonUtils;
import org.apache.pinot.sql.parsers.CalciteSqlParser;

/** Pinot's own handler of real single-stage queries, up to the point where it would ask the servers. */
final class Queries extends BaseSingleStageBrokerRequestHandler {
  private static final QueryQuotaManager NO_QUOTA = (QueryQuotaManager) Proxy.newProxyInstance(
      Queries.class.getClassLoader(), new Class<?>[]{QueryQuotaManager.class}, (proxy, method, args) -> true);

  Queries(PinotConfiguration config, RoutingManager routing, TableCache tables) {
    super(config, "peer", new BrokerRequestIdGenerator(), routing, new AllowAllAccessControlFactory(), NO_QUOTA, tables,
        ThreadAccountantUtils.getNoOpAccountant(), null);
  }

  /** Handles a query and returns the error codes of its response. */
  List<Integer> run(String sql, long requestId) throws Exception {
    RequestContext context = new DefaultRequestContext();
    context.setRequestArrivalTimeMillis(System.currentTimeMillis());
    return handleRequest(requestId, sql, CalciteSqlParser.compileToSqlNodeAndOptions(sql), JsonUtils.newObjectNode(),
        null, context, null, _accessControlFactory.create())
        .getExceptions().stream().map(QueryProcessingException::getErrorCode).toList();
  }

  /** The boundary that a query of this hybrid or logical table would be split at, or null. */
  TimeBoundaryInfo boundary(String table) {
    boolean logical = _tableCache.getLogicalTableConfig(table) != null;
    return (logical ? _logicalTableRouteProvider : _implicitHybridTableRouteProvider)
        .getTableRouteInfo(table, _tableCache, _routingManager).getTimeBoundaryInfo();
  }

  @Override
  protected BrokerResponseNative processBrokerRequest(long requestId, BrokerRequest original, BrokerRequest server,
      TableRouteInfo route, long timeoutMs, ServerStats stats, RequestContext context) {
    return new BrokerResponseNative();
  }
}
